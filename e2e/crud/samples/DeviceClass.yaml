apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: $(name)
spec:
  selectors:
    - cel: {expression: device.driver == "one.example.com"}
---
spec:
  selectors:
    - cel: {expression: device.driver == "two.example.com"}
