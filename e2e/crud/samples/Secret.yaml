apiVersion: v1
kind: Secret
metadata:
  name: $(name)
data: {password: b25l}
---
data: {password: dHdv}
