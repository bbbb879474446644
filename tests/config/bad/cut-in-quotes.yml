database:
  url: "postgresql://app:hunter2@db/app
