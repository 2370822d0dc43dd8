# Add one CronJob for each job; defaults.yaml fills in the rest.
# Keep --max-time at least three minutes under the deadline, for the step in hand.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tidemark-orders-sync
spec:
  schedule: "*/5 * * * *"
  jobTemplate:
    spec:
      activeDeadlineSeconds: 600
      template:
        spec:
          containers:
            - name: tidemark
              args: [run, orders-sync, --max-time, 4m]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tidemark-orders-totals
spec:
  schedule: "0 * * * *"
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3300
      template:
        spec:
          containers:
            - name: tidemark
              args: [run, orders-totals, --max-time, 50m]
