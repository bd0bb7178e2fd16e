apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: $(name)
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: $(name)}
  maxReplicas: 2
---
spec: {maxReplicas: 3}
