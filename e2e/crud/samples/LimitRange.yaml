apiVersion: v1
kind: LimitRange
metadata:
  name: $(name)
spec:
  limits:
    - {type: Container, max: {memory: 1Gi}}
---
spec:
  limits:
    - {type: Container, max: {memory: 2Gi}}
