apiVersion: batch/v1
kind: Job
metadata:
  name: tidemark-orders-backfill
spec:
  # With no `completions`, the pods share one piece of work. Each stays until all chunks are done.
  parallelism: 4
  backoffLimit: 12
  ttlSecondsAfterFinished: 86400
  podFailurePolicy:
    rules:
      # Bad settings or a refusal: another try would end the same way.
      - action: FailJob
        onExitCodes: {containerName: tidemark, operator: In, values: [2]}
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      restartPolicy: Never
      # A step takes about a second, and its slowest statement at most two minutes.
      terminationGracePeriodSeconds: 150
      automountServiceAccountToken: false
      # Or a Service named tidemark would overwrite TIDEMARK_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidemark
          image: tidemark
          args: [run, orders-backfill]
          env:
            - {name: TIDEMARK_JOBS, value: /etc/tidemark/tidemark.yaml}
            - {name: TIDEMARK_LOG_FORMAT, value: json}
          envFrom:
            - secretRef: {name: tidemark}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: jobs, mountPath: /etc/tidemark, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: jobs
          configMap: {name: tidemark}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
