apiVersion: v1
kind: ResourceQuota
metadata:
  name: $(name)
spec:
  hard: {count/widgets.example.com: "1"}
---
spec:
  hard: {count/widgets.example.com: "2"}
