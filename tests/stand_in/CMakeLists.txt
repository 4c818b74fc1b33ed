add_custom_target(stand_in)
