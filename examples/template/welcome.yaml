apiVersion: apps/v1
kind: Deployment
metadata:
  name: $(app.name)$
spec:
  replicas: $(values.replicas)$
  selector:
    matchLabels:
      app: $(app.name)$
  template:
    metadata:
      labels:
        app: $(app.name)$
    spec:
      containers:
        - name: web
          image: hashicorp/http-echo:1.0
          # GREETING is for Kubernetes to fill in.
          args: ["-text=$(GREETING)"]
          env:
            - name: GREETING
              value: $(values.greeting)$
---
apiVersion: v1
kind: Service
metadata:
  name: $(app.name)$
spec:
  selector:
    app: $(app.name)$
  ports: $(values.ports)$
