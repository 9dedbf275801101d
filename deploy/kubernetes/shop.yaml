# An example of your own service, with firn as a sidecar. It needs the secret shop-firn.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  # A new pod cannot start while the central servers are down, so the old ones stay until it has.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: shop }
  template:
    metadata:
      labels: { app.kubernetes.io/name: shop }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: firn
          image: firn
          restartPolicy: Always # a sidecar: it starts before the shop, and stops after it
          args:
            - serve
            - --http=unix:/run/firn/http.sock
            - --redis=unix:/run/firn/redis.sock
            - --grpc=unix:/run/firn/grpc.sock
            - --log-format=json
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef: { name: shop-firn, key: token }
            - name: FIRN_STORE
              value: firn://:$(TOKEN)@firn:7451?tls_ca=/etc/firn/ca.crt
          # This holds the shop back until the central servers accept the token, and then runs no more.
          # Never make it a liveness or readiness probe: a sidecar is there to outlast their outages.
          startupProbe:
            exec:
              command: [/firn, status, --timeout=5s]
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 1000000
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: sockets, mountPath: /run/firn }
            - { name: ca, mountPath: /etc/firn, readOnly: true }
      containers:
        - name: shop
          image: shop
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: sockets, mountPath: /run/firn }
      volumes:
        - name: sockets
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        - name: ca
          secret:
            secretName: shop-firn
            items: [{ key: ca.crt, path: ca.crt }]
