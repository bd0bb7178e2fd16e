apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: $(name)
spec:
  spec:
    devices:
      requests:
        - name: device
          exactly: {deviceClassName: $(name)}
---
metadata:
  annotations: {example.com/note: edited}
