# One backfill, shared by several pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - job.yaml
labels:
  - includeTemplates: true
    pairs:
      app.kubernetes.io/name: tidemark
      app.kubernetes.io/component: run
images:
  - name: tidemark
    newTag: 0.1.0
