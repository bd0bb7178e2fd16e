apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: $(name)
spec:
  podSelector:
    matchLabels: {app: one}
  policyTypes: [Ingress]
---
spec:
  podSelector:
    matchLabels: {app: two}
