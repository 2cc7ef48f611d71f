# NOT RUN: this file is checked against Kubernetes' schema, but has never been applied to a cluster.
# A learner, beside kubernetes.yaml, whose ConfigMap and Secret it shares. For the servers to follow it,
# mount the same claim in them, read-only, and set "models: /data/learner" in place of their model.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cnn-learn
spec:
  accessModes: [ReadWriteMany] # The file system must have working locks.
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cnn-learn
spec:
  replicas: 1
  strategy: {type: Recreate} # A folder has one learner.
  selector:
    matchLabels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: learn}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: learn}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cnn
          image: registry.example.com/cnn:1
          args: [learn, --config, /etc/cnn/config/cnn.yaml, --dir, /data/learner]
          env:
            - {name: HF_HOME, value: /data/hub} # The backbone is downloaded once.
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/cnn/config, readOnly: true}
            - {name: secret, mountPath: /etc/cnn/secret, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: cnn}
        - name: secret
          secret: {secretName: cnn}
        - name: data
          persistentVolumeClaim: {claimName: cnn-learn}
