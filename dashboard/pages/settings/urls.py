from django.urls import path

from dashboard.pages.settings import deletion, log, members, projects, system, users

urlpatterns = [
    path("settings", projects.projects_page, name="settings"),
    path("settings/projects", projects.create_project, name="settings-create-project"),
    path("settings/projects/<int:pk>", projects.project_page, name="settings-project"),
    path("settings/projects/<int:pk>/keys", projects.create_key, name="settings-create-key"),
    path("settings/projects/<int:pk>/delete", deletion.delete_project_page, name="settings-delete-project"),
    path("settings/members", members.change_member, name="settings-member"),
    path("settings/keys/<int:pk>/revoke", projects.revoke_key, name="settings-revoke-key"),
    path("settings/users", users.users_page, name="settings-users"),
    path("settings/users/<int:pk>", users.user_page, name="settings-user"),
    path("settings/users/<int:pk>/password", users.set_password, name="settings-set-password"),
    path("settings/users/<int:pk>/delete", deletion.delete_user_page, name="settings-delete-user"),
    path("settings/log", log.log_page, name="settings-log"),
    path("settings/password", users.password_page, name="settings-password"),
    path("settings/system", system.system_page, name="settings-system"),
    path("settings/set-aside/retry", system.retry, name="settings-retry"),
    path("settings/set-aside/<int:pk>/retry", system.retry, name="settings-retry"),
    path("settings/set-aside/<int:pk>/discard", system.discard, name="settings-discard"),
]
