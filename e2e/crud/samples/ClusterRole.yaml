apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: $(name)
rules:
  - {apiGroups: [$(name).example.com], resources: [widgets], verbs: [get]}
---
rules:
  - {apiGroups: [$(name).example.com], resources: [widgets], verbs: [list]}
