apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.$(name).example.com
spec: {group: $(name).example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1}
---
spec: {versionPriority: 2}
