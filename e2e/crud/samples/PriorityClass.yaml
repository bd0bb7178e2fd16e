apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: $(name)
value: 1
description: one
---
description: two
