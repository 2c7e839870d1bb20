apiVersion: v1
kind: Namespace
metadata:
  name: towline
  labels: { pod-security.kubernetes.io/enforce: restricted }
