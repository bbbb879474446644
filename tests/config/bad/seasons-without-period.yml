monitors:
  tickets:
    predictions: {file: tickets.csv, id: id, time: at}
    reference: {file: training.csv}
    features: {language: categorical}
    seasons: {weekend: {weekdays: [sat, sun]}}
