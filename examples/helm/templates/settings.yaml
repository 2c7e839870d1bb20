apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  index.html: {{ .Values.note | html | quote }}
---
{{- $live := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  TOKEN: {{ dig "data" "TOKEN" (randAlphaNum 24 | b64enc) $live }}
