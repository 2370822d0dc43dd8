# One CronJob per job: nothing runs between the slots.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - cronjobs.yaml
patches:
  - path: defaults.yaml
    target:
      kind: CronJob
labels:
  - includeTemplates: true
    pairs:
      app.kubernetes.io/name: tidemark
      app.kubernetes.io/component: run
images:
  - name: tidemark
    newTag: 0.1.0
