# Start `towline sandbox`, export the KUBECONFIG that it prints, and run `towline deploy -f manifest.yaml` here.
apiVersion: operator.kyma-project.io/v1alpha1
kind: Manifest
metadata:
  name: kiosk
  namespace: kiosk
spec:
  remote: false
  installs:
    - name: module
      source: { type: kustomize, path: ./module }
  resource:
    apiVersion: example.com/v1
    kind: Kiosk
    metadata: { name: main, namespace: kiosk }
    spec: { greeting: Welcome }
