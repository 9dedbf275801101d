# The central servers, which alone have the database's password.
# They need the secrets firn-store, firn-tokens and firn-tls.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firn
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: firn }
  template:
    metadata:
      labels: { app.kubernetes.io/name: firn }
    spec:
      # 10 s to drain, up to 15 s for requests in progress, and 6 s to give slots back.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: firn }
      containers:
        - name: firn
          image: firn
          args:
            - serve
            - --http=:7451
            - --redis=:7452
            - --grpc=:7453
            - --token-file=/etc/firn/tokens/tokens
            - --tls-cert=/etc/firn/tls/tls.crt
            - --tls-key=/etc/firn/tls/tls.key
            - --drain=10s
            - --log-format=json
          env:
            - name: FIRN_STORE
              valueFrom:
                secretKeyRef: { name: firn-store, key: url }
          ports:
            - { name: https, containerPort: 7451 }
            - { name: redis, containerPort: 7452 }
            - { name: grpc, containerPort: 7453 }
          # A server waits up to a minute for its store before it answers.
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 45
          # /healthz does not depend on the store, so an outage restarts nothing.
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # With no subPath, so that a changed secret reaches running servers.
          volumeMounts:
            - { name: tokens, mountPath: /etc/firn/tokens, readOnly: true }
            - { name: tls, mountPath: /etc/firn/tls, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: firn-tokens, defaultMode: 0440 }
        - name: tls
          secret: { secretName: firn-tls, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: firn
spec:
  selector: { app.kubernetes.io/name: firn }
  ports:
    - { name: https, port: 7451, targetPort: https }
    - { name: redis, port: 7452, targetPort: redis }
    - { name: grpc, port: 7453, targetPort: grpc }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firn
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: firn }
