mod cases;
mod dictionary;
mod facts;
mod hostile;
mod rules;
