#@ load("@ytt:data", "data")

#@ for queue in data.values.values.queues:
#@ name = data.values.app.name + "-" + queue
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ name
spec:
  selector:
    matchLabels:
      app: #@ name
  template:
    metadata:
      labels:
        app: #@ name
    spec:
      containers:
        - name: worker
          image: hashicorp/http-echo:1.0
          args:
            - #@ "-text=" + queue
#@ end
