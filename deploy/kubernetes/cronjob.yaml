# The nightly job, on the cluster of dask-cluster.yaml. It needs a job file and credentials:
#   kubectl create configmap distrep-job --from-file=job.toml=jobs/cluster.toml
#   kubectl create secret generic distrep-s3 --from-env-file=s3.env
# To run in this pod alone, drop `env`, and `scratch` from the job file.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: distrep
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 25200 # Three tries at the job file's deadline, and some slack.
      podFailurePolicy:
        rules: # Bad input and a failed gate would fail again.
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 3]}
      template:
        metadata:
          labels: {app.kubernetes.io/name: distrep-job}
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 60
          securityContext: {runAsNonRoot: true}
          containers:
            - name: distrep
              image: distrep:0.3.0
              args: [distrep, rank, --config, /etc/distrep/job.toml]
              env:
                - {name: DASK_SCHEDULER_ADDRESS, value: "tcp://distrep-scheduler:8786"}
              envFrom:
                - secretRef: {name: distrep-s3}
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 4Gi}
              volumeMounts:
                - {name: job, mountPath: /etc/distrep, readOnly: true}
          volumes:
            - name: job
              configMap: {name: distrep-job}
