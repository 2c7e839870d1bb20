apiVersion: apps/v1
kind: Deployment
metadata:
  name: kiosk
spec:
  selector:
    matchLabels: { app: kiosk }
  template:
    metadata:
      labels: { app: kiosk }
    spec:
      containers:
        - name: web
          image: nginx:1.27
