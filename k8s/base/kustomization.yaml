# What every overlay shares: the job file. The stores' URLs are in the Secret "tidemark": see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: tidemark
    files:
      - tidemark.yaml
