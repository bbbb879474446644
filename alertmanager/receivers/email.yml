# Put this in the place of drift-chat in alertmanager.yml, with your own addresses.
  - name: drift-chat
    email_configs:
      - to: models@example.com
        from: alertmanager@example.com
        smarthost: smtp.example.com:587
        auth_username: alertmanager@example.com
        auth_password_file: /run/secrets/smtp_password
        send_resolved: true
        headers:
          Subject: '{{ define "drift.markup" }}{{ template "drift.plain" . }}{{ end }}{{ template "drift.title" . }}'
        text: '{{ define "drift.markup" }}{{ template "drift.plain" . }}{{ end }}{{ template "drift.body" . }}{{ template "drift.plain.links" . }}'
        # Without this, Alertmanager adds a page of its own.
        html: ''
