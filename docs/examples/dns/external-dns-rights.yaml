# What ExternalDNS needs in the hub. No member gets anything that is in federation-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: external-dns
  namespace: federation-system
  annotations:
    federation.kubernetes.io/hub-only: "true"
rules:
- apiGroups: [externaldns.k8s.io]
  resources: [dnsendpoints]
  verbs: [get, list, watch]
- apiGroups: [externaldns.k8s.io]
  resources: [dnsendpoints/status]
  verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: external-dns
  namespace: federation-system
  annotations:
    federation.kubernetes.io/hub-only: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: external-dns}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: external-dns}
