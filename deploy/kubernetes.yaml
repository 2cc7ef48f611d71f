# NOT RUN: this file is checked against Kubernetes' schema, but has never been applied to a cluster.
# Two servers and their statistics, on a Kafka cluster of yours. See docs/operations.md.
#
#   kubectl create secret generic cnn --from-literal=http-token="$(openssl rand -hex 16)"
#   kubectl apply -f deploy/kubernetes.yaml    # after setting the brokers, the model and both images
apiVersion: v1
kind: ConfigMap
metadata:
  name: cnn
data:
  cnn.yaml: |
    brokers: kafka:9092
    http: 0.0.0.0:8080
    http-token-file: /etc/cnn/secret/http-token
    log-format: json
    serve:
      model: zoo/lenet5 # It is built in. Mount a volume for yours.
      drain-delay: 5s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cnn-serve
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: serve}
    spec:
      terminationGracePeriodSeconds: 40 # more than drain-delay and drain-timeout together
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cnn
          image: registry.example.com/cnn:1 # Build it from the Dockerfile.
          args: [serve, --config, /etc/cnn/config/cnn.yaml]
          env:
            - name: CNN_INSTANCE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe: # The port opens once the models are loaded.
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: # cnn takes its threads and its memory budget from the limits.
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/cnn/config, readOnly: true}
            - {name: secret, mountPath: /etc/cnn/secret, readOnly: true}
      volumes:
        - name: config
          configMap: {name: cnn}
        - name: secret
          secret: {secretName: cnn}
---
apiVersion: v1
kind: Service
metadata:
  name: cnn
spec:
  selector: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cnn-serve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: serve}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cnn-stats
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: stats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cnn, app.kubernetes.io/component: stats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cnn
          image: registry.example.com/cnn:1
          args: [stats, --config, /etc/cnn/config/cnn.yaml, --json]
          env:
            - name: CNN_INSTANCE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe: # It takes no calls, so a rollout may as well wait for Kafka.
            httpGet: {path: /readyz/kafka, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m}
            limits: {memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/cnn/config, readOnly: true}
            - {name: secret, mountPath: /etc/cnn/secret, readOnly: true}
      volumes:
        - name: config
          configMap: {name: cnn}
        - name: secret
          secret: {secretName: cnn}
