apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: $(name)
spec:
  devices:
    requests:
      - name: device
        exactly: {deviceClassName: $(name)}
---
metadata:
  annotations: {example.com/note: edited}
