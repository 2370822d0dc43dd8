# Two replicas of `tidemark serve`: every schedule, webhooks, the API, the dashboard and metrics.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: tidemark
      app.kubernetes.io/component: serve
images:
  - name: tidemark
    newTag: 0.1.0
