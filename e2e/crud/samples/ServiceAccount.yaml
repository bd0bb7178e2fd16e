apiVersion: v1
kind: ServiceAccount
metadata:
  name: $(name)
imagePullSecrets: [{name: registry}]
automountServiceAccountToken: true
---
automountServiceAccountToken: false
