# A live cluster could give addresses of this range to its Services.
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata:
  name: $(name)
spec:
  cidrs: [192.0.2.0/28]
---
metadata:
  annotations: {example.com/note: edited}
