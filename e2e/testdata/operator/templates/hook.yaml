apiVersion: v1
kind: ConfigMap
metadata:
  name: operator-hook
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  revision: {{ .Release.Revision | quote }}
