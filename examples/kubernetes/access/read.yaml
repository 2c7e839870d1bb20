# fetch reads the inventory, valuesFrom and Helm's releases. render reads what a chart looks up.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: towline-values
rules:
  - { apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: towline-values
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: towline-values }
subjects:
  - { kind: ServiceAccount, namespace: towline, name: fetch }
  - { kind: ServiceAccount, namespace: towline, name: render }
---
# resolve reads the inventory, and the images that are deployed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: towline-images
rules:
  - { apiGroups: [""], resources: [configmaps], verbs: [get] }
  - { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: towline-images
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: towline-images }
subjects:
  - { kind: ServiceAccount, namespace: towline, name: resolve }
