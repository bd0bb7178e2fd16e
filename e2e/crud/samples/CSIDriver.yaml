apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: $(name)
spec: {requiresRepublish: false}
---
spec: {requiresRepublish: true}
