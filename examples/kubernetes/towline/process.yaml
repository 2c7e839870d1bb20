# What the server and the pools have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  template:
    spec:
      # Running stages get 25 seconds.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: towline
          image: towline
          env:
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: towline, key: redis-password } }
            - name: TOWLINE_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
            - name: TOWLINE_KEY
              valueFrom: { secretKeyRef: { name: towline, key: encryption-key } }
          ports: [{ name: http, containerPort: 8080 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/towline, readOnly: true }
            - { name: home, mountPath: /var/lib/towline }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: towline } }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
