apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: $(name)
revision: 1
data: {colour: red}
---
revision: 2
