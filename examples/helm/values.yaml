image: nginx:1.27-alpine
replicas: 1
note: Hello from a chart.
