mod cases;
mod dictionary;
mod hostile;
