apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: {{ .Values.image }}
          {{- if .Values.debug }}
          env:
            - {name: DEBUG, value: "1"}
          {{- end }}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: operator
  - apiVersion: v1
    kind: Service
    metadata:
      name: operator
    spec:
      selector: {app: operator}
      ports:
        - port: 443
---
apiVersion: operator.example.com/v1
kind: Gadget
metadata:
  name: operator
spec:
  size: {{ .Release.Revision }}
