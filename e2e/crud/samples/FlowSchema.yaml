apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: $(name)
spec:
  matchingPrecedence: 9001
  priorityLevelConfiguration: {name: global-default}
---
spec: {matchingPrecedence: 9002}
