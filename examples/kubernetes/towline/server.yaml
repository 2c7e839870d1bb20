apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
spec:
  replicas: 2
  selector: { matchLabels: { app: towline, role: server } }
  template:
    metadata: { labels: { app: towline, role: server } }
    spec:
      # The server never talks to a cluster.
      automountServiceAccountToken: false
      containers:
        - name: towline
          args: [serve, --no-workers]
          env:
            - name: TOWLINE_TOKEN
              valueFrom: { secretKeyRef: { name: towline, key: admin-token } }
---
apiVersion: v1
kind: Service
metadata:
  name: towline
spec:
  selector: { app: towline, role: server }
  ports: [{ name: http, port: 80, targetPort: http }]
