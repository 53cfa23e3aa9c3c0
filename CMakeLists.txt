cmake_minimum_required(VERSION 3.16)
project(psm_ros)

find_package(ament_cmake REQUIRED)
execute_process(COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/check_python.py
  RESULT_VARIABLE too_old ERROR_VARIABLE reason)
if(too_old)
  message(FATAL_ERROR "${reason}")
endif()
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Reach.action
  msg/Belief.msg
  msg/Estimate.msg
  msg/Goal.msg
  msg/GuardStatus.msg
  msg/Heartbeat.msg
  msg/Plan.msg
  msg/Prediction.msg
  msg/Reward.msg
  msg/SafeCommand.msg
  msg/Surprise.msg
  msg/TrainerStatus.msg
  srv/Load.srv
  srv/Predict.srv
  DEPENDENCIES nav_msgs std_msgs
)

# This target exports NumPy's headers, which nothing needs, and which CMake refuses when the
# virtual environment lies inside the checkout.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_target_properties(${PROJECT_NAME}__rosidl_generator_py
    PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endif()

install(DIRECTORY config gazebo launch DESTINATION share/${PROJECT_NAME})
# These keep their `env python3` line, so they run in whichever environment is active.
file(GLOB executables scripts/*)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/psm DESTINATION bin)

ament_get_python_install_dir(python_dir)
ament_export_dependencies(rosidl_default_runtime nav_msgs std_msgs)
ament_package()

# rosidl installs a Python package of this name, with an empty __init__.py, and Jazzy refuses a
# second ament_python_install_package. So the sources are installed over rosidl's. This comes last,
# since newer ament releases install rosidl's package only in ament_package().
install(DIRECTORY psm_ros/ DESTINATION ${python_dir}/psm_ros
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE PATTERN "*.nb?" EXCLUDE)
install(DIRECTORY msg/ DESTINATION ${python_dir}/psm_ros/definitions)
