apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidemark
spec:
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tidemark}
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
          args: [serve]
          ports:
            - {name: http, containerPort: 8080}
          # Start-up asks only that the process lives: a store that is down must never get it killed.
          startupProbe:
            httpGet: {path: /q/health/live, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /q/health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /q/health/ready, port: http}
            periodSeconds: 10
            timeoutSeconds: 8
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
