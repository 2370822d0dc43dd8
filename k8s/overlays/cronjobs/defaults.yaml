# Merged into every CronJob.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: any
spec:
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A crashed pod is replaced without waiting for the next slot, and carries on from its last step.
      backoffLimit: 4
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
