# Where sandboxes run, and all that the server may do there.
apiVersion: v1
kind: Namespace
metadata:
  name: ctrun-sandboxes
  labels:
    # No Pod Security level below this one allows the init container's NET_ADMIN. The admission
    # policy at the end of this file takes the level's place.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ctrun, namespace: ctrun-sandboxes}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # Over a WebSocket, an exec is a `get`.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # To tell why a node cannot start a pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ctrun, namespace: ctrun-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ctrun}
subjects:
  - {kind: ServiceAccount, name: ctrun, namespace: ctrun}
---
# A second wall, where a plugin enforces it. ctrun does not rely on it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: no-traffic, namespace: ctrun-sandboxes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# The right to create any pod is the right to take over a node. This narrows it to pods that are
# confined as ctrun's own are.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: ctrun-sandboxes}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  variables:
    - name: spec
      expression: object.spec
    - name: all
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: a sandbox shares no namespace or port with its node
      expression: >-
        !variables.spec.?hostNetwork.orValue(false) && !variables.spec.?hostPID.orValue(false) &&
        !variables.spec.?hostIPC.orValue(false) && variables.all.all(c, !has(c.ports))
    - message: a sandbox has only emptyDir volumes, and no token
      expression: variables.spec.?volumes.orValue([]).all(v, has(v.emptyDir))
    - message: a sandbox is non-root under the runtime's seccomp profile, and sets nothing else
      expression: >-
        variables.spec.securityContext.runAsNonRoot &&
        variables.spec.securityContext.seccompProfile.type == 'RuntimeDefault' &&
        !has(variables.spec.securityContext.sysctls) &&
        !has(variables.spec.securityContext.seLinuxOptions) &&
        !has(variables.spec.securityContext.appArmorProfile)
    - message: a sandbox's containers are unprivileged
      expression: >-
        variables.all.map(c, c.securityContext).all(s,
          !s.?privileged.orValue(false) && !s.allowPrivilegeEscalation &&
          s.readOnlyRootFilesystem && s.capabilities.drop == ['ALL'] && !has(s.seccompProfile) &&
          !has(s.appArmorProfile) && !has(s.seLinuxOptions) && !has(s.procMount))
    - message: only the init container is root, with at most CHOWN and NET_ADMIN
      expression: >-
        variables.spec.containers.all(c,
          !has(c.securityContext.capabilities.add) && !has(c.securityContext.runAsNonRoot)) &&
        variables.all.all(c,
          c.securityContext.capabilities.?add.orValue([]).all(a, a in ['CHOWN', 'NET_ADMIN']))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: ctrun-sandboxes}
spec:
  policyName: ctrun-sandboxes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: ctrun-sandboxes}
