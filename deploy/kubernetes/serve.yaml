# `ctrun serve`, in a namespace apart from its sandboxes, so that its role cannot reach its own pod.
apiVersion: v1
kind: Namespace
metadata:
  name: ctrun
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ctrun, namespace: ctrun}
---
# Sessions, tokens and the audit log. Brokers keep out of each other's sessions by flock, which a
# network file system may not honour, so only one pod at a time gets this volume: a second replica
# stays Pending until the first has gone.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: state, namespace: ctrun}
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ctrun, namespace: ctrun}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: ctrun}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ctrun}
    spec:
      serviceAccountName: ctrun
      enableServiceLinks: false
      # The broker is nobody's child, and this way the pause container reaps it.
      shareProcessNamespace: true
      # Time for calls to end and for every session to reach the volume.
      terminationGracePeriodSeconds: 180
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: ctrun/serve-kubernetes
          imagePullPolicy: IfNotPresent
          command: [ctrun, serve, --listen, "0.0.0.0:8750", --stop-broker]
          env:
            - {name: CTRUN_HOME, value: /var/lib/ctrun/home}
            - {name: HOME, value: /tmp}
            # Where kubectl works when it has no kubeconfig.
            - {name: POD_NAMESPACE, value: ctrun-sandboxes}
          ports:
            - {name: http, containerPort: 8750}
          readinessProbe:
            httpGet: {path: /v1/health, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/ctrun}
            - {name: config, mountPath: /etc/ctrun, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: state}}
        - {name: config, configMap: {name: ctrun-config}}
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: ctrun, namespace: ctrun}
spec:
  selector: {app.kubernetes.io/name: ctrun}
  ports:
    - {name: http, port: 8750, targetPort: http}
