apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata:
  name: $(name)
driverName: $(name).example.com
parameters: {speed: slow}
---
metadata:
  annotations: {example.com/note: edited}
