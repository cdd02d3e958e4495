"""The use cases, which join the database and the models. Commands and routes both call them."""
