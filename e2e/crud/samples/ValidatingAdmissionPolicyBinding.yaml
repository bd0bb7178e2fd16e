apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: $(name)
spec:
  policyName: $(name)
  validationActions: [Warn]
---
spec:
  policyName: $(name)-other
