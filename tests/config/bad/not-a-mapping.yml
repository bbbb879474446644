postgresql://app:hunter2@db/app
